/** Slack's "Working…" line and its Stop button, which a thread shows while its agent session is `processing`. */
import * as Effect from "effect/Effect"
import type { ChannelError, MessageLiveAdapter, MessageTarget } from "../../../channel-message.js"
import { Done, isSlackError, type SlackApi } from "./Api.js"

const isNoAgent = isSlackError("feature_disabled", "not_authorized", "missing_scope")

/** https://docs.slack.dev/ai/agent-sessions */
export const makeStatus = (api: SlackApi): Required<NonNullable<MessageLiveAdapter["typing"]>> => {
  // Only an app that is declared as an agent has sessions.
  let hasSessions = true

  const set =
    (status: "processing" | "active") =>
    ({ id: channel_id, threadId: thread_ts }: MessageTarget): Effect.Effect<void, ChannelError> =>
      thread_ts === undefined || !hasSessions
        ? Effect.void
        : api("agents.sessions.setStatus", { channel_id, thread_ts, status }, Done, 2000).pipe(
            Effect.catchIf(isNoAgent, () => Effect.sync(() => (hasSessions = false))),
            Effect.asVoid
          )

  // The status itself lasts an hour, but the end of any stream in the thread takes it away.
  return { lastsMs: 60_000, show: set("processing"), hide: set("active") }
}
