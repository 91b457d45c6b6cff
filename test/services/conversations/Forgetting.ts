/** A day's traffic in which Ada leaves her words everywhere that words are kept, for each store to be searched after. */
import { Effect } from "effect"
import { Agent, Conversations, Send } from "postrider"

export const ada = { id: "ada", name: "Ada Lovelace" }
export const bob = { id: "bob", name: "Bob" }
export const hers = { kind: "direct", id: "d-1" }
export const his = { kind: "direct", id: "d-2" }
export const room = { kind: "group", id: "room" }

export const settings = { groupPolicy: "open", groupHistoryLimit: 5, streaming: "off", operators: ["ada"] }

/** It repeats all that it is told, and asks before it deploys. */
export const parrot = Agent.fromEffect(({ text }, emit) =>
  Effect.gen(function* () {
    yield* emit({ type: "usage", usage: { inputTokens: 1 } })
    if (text.endsWith("deploy")) yield* emit({ type: "permission", title: "Deploy" })
    return text
  })
)

export const overheard = { id: "m2", sender: ada, target: room, text: "zebra in the room" }
export const first = { id: "m1", sender: ada, target: hers, text: "zebra in private" }

export const leaveWords = Effect.fnUntraced(function* (qa, say) {
  yield* say(first)
  yield* say({ sender: ada, target: hers, text: "/clear" })
  // This one is too long for its row, and is stored apart.
  yield* say({ sender: ada, target: hers, text: "zebra ".repeat(2000) })
  yield* say({ id: "m3", sender: ada, target: room, mentioned: true, text: "zebra for the agent" })
  yield* say(overheard)
  yield* say({ sender: bob, target: his, text: "giraffe of his own" })
  const relation = { kind: "reply", replyToId: "m3", quote: { text: "zebra for" } }
  yield* say({ sender: bob, target: room, mentioned: true, text: "giraffe, and what of this?", relation })
  yield* say({ sender: bob, target: his, text: "deploy" })
  const [, code] = /\/approve (\w+)/.exec((yield* qa.visible(his.id)).join() + (yield* qa.visible(hers.id)).join())
  yield* say({ sender: ada, target: hers, text: `/deny ${code} zebra says no` })
  const file = { kind: "file", name: "a.txt", bytes: Buffer.from("zebra in a file") }
  qa.platform.failNext({ kind: "permission" })
  yield* Send.enqueue({ channel: "qa", target: hers, attachments: [file] })
  yield* Conversations.pause({ channel: "qa", chat: hers.id })
  yield* say({ sender: ada, target: hers, text: "zebra during a pause" })
})
