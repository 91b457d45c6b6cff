import * as Schema from "effect/Schema"

export const GatewayFailureCode = Schema.Literal("agent_failed_before_reply", "missing_api_key", "model_login_expired")
export type GatewayFailureCode = typeof GatewayFailureCode.Type

/** Who produced a message. The wire values are OpenClaw's, so that the two gateways know each other's notices. */
export const MessageOrigin = Schema.Union(
  Schema.Struct({
    source: Schema.Literal("openclaw"),
    schemaVersion: Schema.Literal(1),
    kind: Schema.Literal("gateway_failure"),
    code: GatewayFailureCode,
    echoPolicy: Schema.Literal("drop_bot_room_echo")
  }),
  Schema.Struct({ source: Schema.Literal("user", "external_bot", "platform", "unknown") })
)
export type MessageOrigin = typeof MessageOrigin.Type

/** The origin of a notice that says the gateway could not get an answer. */
export const gatewayFailureOrigin = (code: GatewayFailureCode): MessageOrigin => ({
  source: "openclaw",
  schemaVersion: 1,
  kind: "gateway_failure",
  code,
  echoPolicy: "drop_bot_room_echo"
})

/** True for a gateway's failure notice that a bot posted in a room. Answering one starts a cascade of them. */
export const shouldDropOpenClawEcho = (params: {
  readonly origin?: MessageOrigin | undefined
  readonly isBotAuthor: boolean
  readonly isRoomish: boolean
}): boolean => {
  const { origin } = params
  if (!params.isBotAuthor || !params.isRoomish || origin?.source !== "openclaw") return false
  return origin.kind === "gateway_failure" && origin.echoPolicy === "drop_bot_room_echo"
}
