/* Preloaded into a process: logs each name that it looks up and each address that it sends to,
   from any library, and lets through only 127.0.0.1 at ALLOWED_PORT. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static const char *log_path;
static int allowed_port;

/* Read at the start: a process may clear its environment. */
__attribute__((constructor)) static void start(void) {
  log_path = strdup(getenv("CONNECTIONS_LOG"));
  allowed_port = atoi(getenv("ALLOWED_PORT"));
}

static void note(const char *host, int port) {
  int file = open(log_path, O_WRONLY | O_APPEND | O_CREAT, 0600);
  if (port) dprintf(file, "%s:%d\n", host, port);
  else dprintf(file, "%s\n", host);
  close(file);
}

static int refuses_name(const char *name) {
  if (!name || !strcmp(name, "127.0.0.1")) return 0;
  note(name, 0);
  return 1;
}

static int refuses(const struct sockaddr *to) {
  char host[INET6_ADDRSTRLEN];
  if (!to || (to->sa_family != AF_INET && to->sa_family != AF_INET6)) return 0;
  const struct sockaddr_in *four = (const void *)to;
  const struct sockaddr_in6 *six = (const void *)to;
  int is_four = to->sa_family == AF_INET, port = ntohs(is_four ? four->sin_port : six->sin6_port);
  inet_ntop(to->sa_family, is_four ? (void *)&four->sin_addr : (void *)&six->sin6_addr, host,
            sizeof host);
  note(host, port);
  if (!strcmp(host, "127.0.0.1") && port == allowed_port) return 0;
  errno = ENETUNREACH;
  return 1;
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found) {
  return refuses_name(name) ? EAI_NONAME : REAL(getaddrinfo)(name, service, hints, found);
}

struct hostent *gethostbyname(const char *name) {
  return refuses_name(name) ? NULL : REAL(gethostbyname)(name);
}

int connect(int socket, const struct sockaddr *to, socklen_t size) {
  return refuses(to) ? -1 : REAL(connect)(socket, to, size);
}

ssize_t sendto(int socket, const void *data, size_t length, int flags, const struct sockaddr *to,
               socklen_t size) {
  return refuses(to) ? -1 : REAL(sendto)(socket, data, length, flags, to, size);
}

ssize_t sendmsg(int socket, const struct msghdr *message, int flags) {
  return refuses(message->msg_name) ? -1 : REAL(sendmsg)(socket, message, flags);
}
