/** The permissions that an app lacks, for `doctor`. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelError,
  type ChannelSettings,
  type JsonApi,
  Optional,
  readsUnaddressed,
  type SetupFinding
} from "../../../channel-message.js"

const Scope = Schema.Struct({ scope_name: Schema.String, grant_status: Schema.Number })
const Scopes = Schema.Struct({ data: Schema.Struct({ scopes: Optional.list(Scope) }) })
const granted = 1

/** Any one of its scopes will do. */
type Need = readonly [toDo: string, scope: string, ...others: Array<string>]

const needs: ReadonlyArray<Need> = [
  ["hear direct messages", "im:message.p2p_msg:readonly", "im:message.p2p_msg"],
  ["hear mentions in groups", "im:message.group_at_msg:readonly", "im:message.group_at_msg", "im:message.group_msg"],
  ["send messages", "im:message:send_as_bot", "im:message"],
  ["read quoted and forwarded messages", "im:message", "im:message:readonly"],
  ["send files", "im:resource", "im:resource:upload"],
  ["stream answers", "cardkit:card:write"],
  ["tell topic groups from others", "im:chat:readonly", "im:chat:read", "im:chat"]
]

const unaddressed: Need = ["hear the messages of a group that do not mention it", "im:message.group_msg"]

export const checkSetup = (
  call: JsonApi,
  settings: ChannelSettings
): Effect.Effect<ReadonlyArray<SetupFinding>, ChannelError> =>
  Effect.map(call(Scopes, { method: "GET", path: "/application/v6/scopes" }), ({ data: { scopes = [] } }) => {
    const has = (name: string) => scopes.some((scope) => scope.scope_name === name && scope.grant_status === granted)
    return (readsUnaddressed(settings) ? [...needs, unaddressed] : needs)
      .filter(([, ...enough]) => !enough.some(has))
      .map(([toDo, scope]) => ({
        result: "warning",
        detail: `The app has no permission to ${toDo}.`,
        mend: `Grant it ${scope} in the developer console, and publish a version.`
      }))
  })
