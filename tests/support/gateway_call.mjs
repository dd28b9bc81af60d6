// Calls one method of the throwaway gateway, as a client with the given scope, and prints the answer.

import { readFileSync } from "node:fs";

const [config, scope, method, params] = process.argv.slice(2);
const { port, auth } = JSON.parse(readFileSync(config, "utf8")).gateway;
const socket = new WebSocket(`ws://127.0.0.1:${port}`);
const call = (id, fields) =>
  socket.send(JSON.stringify({ type: "req", id, method: id, params: fields }));
// A chat message is answered at once, and its turn ends later.
const isLast = (frame) =>
  method === "chat.send" ? frame.event === "chat" && frame.payload.state === "final" : frame.id === method;

socket.onmessage = ({ data }) => {
  const frame = JSON.parse(data);
  if (frame.event === "connect.challenge") {
    const client = { id: "gateway-client", mode: "backend", version: "1", platform: "linux" };
    const role = { role: "operator", scopes: [scope], auth: { token: auth.token } };
    call("connect", { minProtocol: 3, maxProtocol: 9, client, ...role });
  } else if (frame.type === "res" && !frame.ok) {
    throw new Error(data);
  } else if (frame.id === "connect") {
    call(method, JSON.parse(params));
  } else if (isLast(frame)) {
    process.stdout.write(JSON.stringify(frame.payload), () => process.exit(0));
  }
};
socket.onclose = () => process.exit(1);
setTimeout(() => socket.close(), 180_000);
