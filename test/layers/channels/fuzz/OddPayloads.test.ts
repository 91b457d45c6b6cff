/** What each kind of odd payload becomes. */
import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { jsonBody } from "../../../../src/channel-message.js"
import { dotted } from "../../../../src/layers/channels/tlon/Time.js"
import { webhookRequest } from "../../../support/Adapter.js"
import { mutate, placesIn, wireOf } from "./Mutants.js"
import { openPlatform, platforms } from "./Platform.js"

/** The messages of a platform's payload in which the first field whose path ends with each key has another value. */
const heard = (name: string, changes: Record<string, unknown>) => {
  const [type = "", kind = ""] = name.split(" ")
  const payload = Object.entries(changes).reduce((whole, [end, value]) => {
    const { path } = placesIn(whole).find((place) => `.${place.path.join(".")}`.endsWith(`.${end}`))!
    return mutate(whole, { path, damage: { kind: "set", value } })
  }, platforms[type]!.payloads[kind])
  return Effect.flatMap(openPlatform(type), (hear) => hear(payload))
}

const says = (text: string) => ({ body: { text } })
const mention = (text: string) => ({ type: "mention", mentioned: { id: "29:b" }, text })
const range = (start: number, length: number) => ({ uuid: "b", start, length })
/** A pattern that backtracks takes minutes over this many. */
const digits = "1".repeat(600_000)

const cases: Array<[what: string, payload: string, changes: Record<string, unknown>, message: object]> = [
  ["a time that is no number", "imessage row", { created_at: "soon" }, { id: "m", timestamp: undefined }],
  ["a time past all dates", "telegram text", { date: 1e308 }, { id: "5", timestamp: undefined }],
  ["an endless size", "qq direct", { size: "$huge" }, { attachments: [{ name: "a.png", size: undefined }] }],
  ["an empty event id", "feishu press", { event_id: "" }, { id: "m", eventId: undefined }],
  ["an empty album id", "telegram photo", { media_group_id: "" }, { albumId: undefined }],
  ["an empty thread id", "slack text", { thread_ts: "" }, { target: { kind: "group", threadId: undefined } }],
  ["an empty quoted id", "twitch chat", { parent_message_id: "" }, { relation: { replyToId: undefined } }],
  ["an empty directory id", "teams text", { aadObjectId: "" }, { sender: { id: "29:u" } }],
  ["an empty account", "irc channel", { account: "" }, { sender: { id: "Ada!a@host" } }],
  ["a last name alone", "telegram text", { first_name: undefined }, { sender: { name: "Lovelace" } }],
  ["a place with no latitude", "line location", { latitude: undefined }, { body: undefined }],
  ["a press with no time", "google-chat press", { eventTime: undefined }, { eventId: "spaces/s/messages/m users/7 " }],
  ["a mention of nobody", "signal group", { "mentions.1.uuid": null }, says("ask @someone now")],
  ["a quote of nobody", "signal reply", { authorUuid: null }, { relation: { replyToId: undefined } }],
  [
    "mentions outside the text",
    "signal group",
    { message: "a \ufffc c", mentions: [range(-1, 1), range(1, -9), range(2, 1), range(2, 1), range(4, 9)] },
    says("a @b c")
  ],
  [
    "mentions that are no tags",
    "teams text",
    { text: "@ <at>Bo</at>", entities: [mention(""), mention("@"), mention("<at>Bo</at>")] },
    says("@ @Bo")
  ],
  ["a type that objects inherit", "line text", { "message.type": "constructor" }, { attachments: undefined }],
  ["a type that objects inherit", "feishu file", { message_type: "constructor" }, { attachments: [{ kind: "file" }] }],
  ["a type that objects inherit", "dingtalk audio", { msgtype: "constructor" }, { attachments: [{ kind: "file" }] }],
  [
    "a case mapping that objects inherit",
    "irc channel",
    { caseMapping: "constructor", to: "#OPS" },
    { target: { id: "#ops" } }
  ],
  ["a style that objects inherit", "tlon direct", { inline: [{ toString: "hi" }] }, says("hi")],
  ["a story thousands deep", "tlon post", { content: ["$deepList"] }, { ...says("…"), mentioned: false }],
  ["an origin that cannot be printed", "mattermost post", { source: { toString: 1 } }, { id: "p", origin: undefined }],
  ["a very long name", "twitch chat", { "fragments.0.text": digits }, { ...says("@Helper hi"), mentioned: true }],
  ["a very long id", "tlon direct", { id: `${digits}/1701` }, { id: `${digits}/1.701` }],
  ["a very long address", "teams press", { serviceUrl: `${"/".repeat(600_000)}x` }, says("/stop")]
]

for (const [what, payload, changes, message] of cases) {
  it.scoped(`reads ${what} (${payload})`, () =>
    Effect.map(heard(payload, changes), (messages) => expect(messages).toMatchObject([message]))
  )
}

it.scoped.each([
  ["zalo text", { message_id: "" }],
  ["zalo text", { "chat.id": "" }],
  ["zalo text", { "from.id": "" }],
  ["zalo-personal photo", { msgType: "constructor" }]
] as const)("makes no message of %j", ([payload, changes]) =>
  Effect.map(heard(payload, changes), (messages) => expect(messages).toEqual([]))
)

it.effect("refuses a webhook's body that is nested thousands deep", () =>
  Effect.gen(function* () {
    const request = webhookRequest(wireOf({ id: "$deepList" }))
    const { kind } = yield* Effect.flip(jsonBody(Schema.Struct({ id: Schema.String }), request))
    expect(kind).toBe("invalid_payload")
  })
)

it("writes a Tlon number of any length with a dot between thousands", () => {
  expect(["7", "170", "1701", "17.0141", ""].map(dotted)).toEqual(["7", "170", "1.701", "170.141", ""])
  expect(dotted(digits)).toBe(Array(200_000).fill("111").join("."))
})
