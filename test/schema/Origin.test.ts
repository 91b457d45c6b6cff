import { expect, it } from "vitest"
import { gatewayFailureOrigin, shouldDropOpenClawEcho } from "../../src/schema/Origin.js"

const origin = gatewayFailureOrigin("missing_api_key")

it("a gateway failure has the wire values that other gateways know", () =>
  expect(origin).toEqual({
    source: "openclaw",
    schemaVersion: 1,
    kind: "gateway_failure",
    code: "missing_api_key",
    echoPolicy: "drop_bot_room_echo"
  }))

it("only a marked message from a bot in a room is dropped", () => {
  const echo = { origin, isBotAuthor: true, isRoomish: true }
  expect(shouldDropOpenClawEcho(echo)).toBe(true)
  for (const other of [
    { isBotAuthor: false },
    { isRoomish: false },
    { origin: undefined },
    { origin: { source: "external_bot" } }
  ])
    expect(shouldDropOpenClawEcho({ ...echo, ...other })).toBe(false)
})
