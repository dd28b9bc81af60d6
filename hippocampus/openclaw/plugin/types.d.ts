// The host's own types under short names, and ours. Only `npm run check` reads this file.

import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";

export type {
  AnyAgentTool as Tool,
  OpenClawConfig as Config,
  OpenClawPluginServiceContext as ServiceContext,
  OpenClawPluginToolContext as ToolContext,
  PluginCommandContext as CommandContext,
} from "openclaw/plugin-sdk/plugin-entry";
export type Api = OpenClawPluginApi;

declare const on: Api["on"];
type Hook<Name extends Parameters<Api["on"]>[0]> = Parameters<typeof on<Name>>[1];
export type TurnEvent = Parameters<Hook<"before_prompt_build">>[0];
export type Turn = Parameters<Hook<"before_prompt_build">>[1];
export type CallEvent = Parameters<Hook<"before_tool_call">>[0];
export type Call = Parameters<Hook<"before_tool_call">>[1];
export type Verdict = Exclude<Awaited<ReturnType<Hook<"before_tool_call">>>, void> | undefined;

/** One agent's entry in agents.json. */
export interface Agent {
  command: string[];
  workspace: string;
  owners: string[];
  deadlineMs: number;
  coreDeadlineMs: number;
  /** The deadline of the turn that has to start the warm process. */
  startDeadlineMs?: number;
  /** How long a conversation is quiet before it is captured. Without it, only cron captures. */
  quietMs?: number;
  databases?: string[];
  /** The other agents that use this store. */
  sharedWith?: Record<string, Pick<Agent, "databases">>;
  /** Set by `agentOf` for one of those: the agent whose store it is. */
  lender?: string;
}

export interface Audience {
  isOwner: boolean;
  isPrivate: boolean;
  /** What the host left unsaid. */
  unknown?: "chat" | "sender";
  /** Set on the run of a job that reaches nobody but the owner. */
  job?: { isGranted: boolean; channel?: string; hasRoute: boolean };
}

/** A job as `chat/jobs.py` takes it. */
export interface Job {
  id: string;
  name: string;
  private: boolean;
}

/** What the scheduler lists, which is more than the host's plugin types say. */
export interface CronJob {
  id: string;
  name?: string;
  agentId?: string;
  sessionKey?: string;
  sessionTarget?: string;
  payload?: { kind?: string };
  delivery?: { mode?: string; channel?: string; to?: string; completionDestination?: unknown };
}

export interface StoredMessage {
  role: string;
  idempotencyKey?: string;
  __openclaw?: {
    senderId?: string;
    senderIsOwner?: boolean;
    transport?: { channel?: string; conversationRef?: string; clients?: unknown[] };
  };
}

export interface Stored {
  message: StoredMessage;
  chat?: Record<string, unknown>;
}

export interface Address {
  channel: string;
  senderId: string;
  accountId?: string;
}

export interface Question {
  instructions: string;
  task: string;
  seconds: number;
}

/** A line from the warm process. One with `ask` or `progress` comes before the answer. */
export interface Answer {
  ask?: Question;
  progress?: string;
  context?: string;
  handover?: string;
  core?: string;
  granted?: boolean;
  text?: string;
  digest?: string;
  set_up?: object;
  error?: string;
  problems?: Record<string, string>;
}
