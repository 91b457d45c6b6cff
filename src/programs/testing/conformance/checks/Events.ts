import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import type { InboundEvent } from "../../../../schema/InboundEvent.js"
import type { MessageTarget } from "../../../../schema/Message.js"
import { type Checks, newWord, streamsIn, type Trial } from "../Trial.js"

type Tag = "Edit" | "Deletion" | "Reaction" | "ChatMoved" | "BotRemoved"
type EventOf<T extends Tag> = InboundEvent & { readonly _tag: T }

/** Does something on the platform, and returns the event for it. The same delivery again must give the same event. */
const eventAfter = async <T extends Tag>(trial: Trial, tag: T, chat: MessageTarget, act: () => Promise<unknown>) => {
  const { stage } = trial
  const { events, calls } = stage.tap
  const since = (start: number) => events.slice(start).find((event): event is EventOf<T> => event._tag === tag)
  const [eventsBefore, callsBefore] = [events.length, calls.length]
  await stage.finish("the fixture to act", act())
  const event = await stage.until(`\`normalize\` to give the ${tag} event`, () => since(eventsBefore))
  assert.equal(event.target.id, chat.id, "The event names another chat")

  const deliveries = calls.slice(callsBefore).filter(({ op }) => op === "deliver")
  await stage.until("the event to be stored", () => deliveries.every(({ outcome }) => outcome))
  const eventsBeforeRepeat = events.length
  for (const { repeat } of deliveries) await stage.finish("a redelivery", Effect.runPromise(repeat))
  const idOf = (one: InboundEvent) => ("eventId" in one ? one.eventId : undefined)
  assert.equal(idOf(since(eventsBeforeRepeat) ?? event), idOf(event), "A redelivery has another `eventId`")
  await stage.settle()
  return event
}

export const events: Checks = ({ adapter, capabilities, inbound }) => [
  capabilities.events?.edit && {
    name: "an edit names its message, its author and the new text, and each edit is an event of its own",
    run: async (trial) => {
      const edit = trial.needs("edit", "events.edit")
      for (const chat of trial.chats) {
        const { id } = await trial.heard(chat)
        const eventIds = new Set<string>()
        for (const { word } of [trial.question(), trial.question()]) {
          const event = await eventAfter(trial, "Edit", chat, () =>
            edit(chat, id, { text: word, mention: chat.kind !== "direct" })
          )
          assert.equal(event.id, id, "The edit names another message")
          assert.equal(event.target.threadId, chat.threadId ?? event.target.threadId, "The edit is in another thread")
          assert.equal(event.sender?.id, trial.platform.userId, "The edit has the wrong sender")
          assert.equal(event.body?.text, word, "The edit does not have just the new text")
          eventIds.add(event.eventId)
        }
        assert.equal(eventIds.size, 2, "Two edits have the same `eventId`")
      }
    }
  },
  capabilities.events?.deletion && {
    name: "a deletion names its message",
    run: async (trial) => {
      const remove = trial.needs("delete", "events.deletion")
      for (const chat of trial.chats) {
        const { id } = await trial.heard(chat)
        const event = await eventAfter(trial, "Deletion", chat, () => remove(chat, id))
        assert.equal(event.id, id, "The deletion names another message")
      }
    }
  },
  capabilities.events?.reaction && {
    name: "a reaction names the message, the person and the emoji, and so does its removal",
    run: async (trial) => {
      const react = trial.needs("react", "events.reaction")
      for (const chat of trial.chats) {
        const word = newWord()
        const { primaryPlatformMessageId } = await trial.send(word, { target: chat })
        const shown = await trial.once(word, chat)
        const eventIds = new Set<string>()
        for (const remove of [false, true]) {
          const event = await eventAfter(trial, "Reaction", chat, () => react(chat, shown, { emoji: "👍", remove }))
          const { added = [], removed = [] } = event
          const id = primaryPlatformMessageId ?? shown.id
          assert.equal(event.id, id, "The reaction does not have the id in the message's receipt")
          assert.equal(event.sender.id, trial.platform.userId, "The reaction has the wrong sender")
          assert.equal(
            event.target.kind === "direct",
            chat.kind === "direct",
            "The reaction is in another kind of chat"
          )
          assert.deepEqual([added, removed], remove ? [[], ["👍"]] : [["👍"], []], "The emoji is wrong")
          eventIds.add(event.eventId)
        }
        assert.equal(eventIds.size, 2, "A reaction and its removal have the same `eventId`")
      }
    }
  },
  capabilities.events?.chatMoved && {
    name: "a room that moves names its old id and its new one",
    run: async (trial) => {
      const move = trial.needs("moveChat", "events.chatMoved")
      const room = trial.platform.chats.room ?? trial.chat
      await trial.greet(room)
      const moved: Array<MessageTarget> = []
      const event = await eventAfter(trial, "ChatMoved", room, async () => moved.push(await move(room)))
      assert.equal(event.to.id, moved[0]?.id, "The event does not name the new chat")
    }
  },
  capabilities.events?.botRemoved && {
    name: "the bot's removal names the chat",
    run: async (trial) => {
      const removeBot = trial.needs("removeBot", "events.botRemoved")
      const chat = trial.platform.chats.room ?? trial.chat
      await trial.greet(chat)
      await eventAfter(trial, "BotRemoved", chat, () => removeBot(chat))
    }
  },
  (capabilities.reactions || adapter.send.react) && {
    name: "the bot's reaction is added and removed, and both are safe to repeat",
    run: async (trial) => {
      const reactionsOn = trial.needs("reactionsOn", "reactions")
      const { react } = trial.adapter.send
      assert.ok(react && capabilities.reactions, "`reactions` and `send.react` go together")
      for (const chat of trial.chats) {
        const { id: messageId } = await trial.heard(chat)
        const target = trial.stage.tap.heard.findLast(({ id }) => id === messageId)?.target ?? chat
        for (const remove of [false, false, true, true]) {
          await Effect.runPromise(react({ target, messageId, emoji: "👀", remove }))
          assert.deepEqual(
            await reactionsOn(chat, messageId),
            remove ? [] : ["👀"],
            "The reactions on screen are wrong"
          )
        }
      }
    }
  },
  inbound?.menu && {
    name: "the platform takes the command menu",
    run: async (trial) => {
      const menu = trial.needs("commandMenu", "receive.setCommands")
      const { stage } = trial
      await stage.until("the menu to be set", () => stage.tap.calls.find(({ op }) => op === "setCommands")?.outcome)
      trial.assertNoRefusals()
      const names = await menu()
      for (const name of ["cancel", "clear", "help"]) assert.ok(names.includes(name), `The menu lacks /${name}`)
    }
  },
  capabilities.live?.stopButton && {
    name: "the Stop button of a stream cancels the turn",
    settings: { streaming: "native" },
    run: async (trial) => {
      const pressStop = trial.needs("pressStop", "live.stopButton")
      const { stage, adapter } = trial
      // An adapter may be able to stream only to someone whom it has heard in that chat.
      for (const each of trial.chats) await trial.greet(each)
      const chat = trial.chats.find((each) => streamsIn(adapter, each)) ?? trial.chat
      const text = "Here is the first of it, and more is to come. "
      // Some platforms tell of the press only when they refuse the next write, so the agent goes on writing.
      const pressed = Effect.unsafeMakeLatch()
      await trial.say((emit) => {
        const write = emit({ type: "text", text })
        return Effect.zipRight(Effect.all([write, pressed.await, write]), Effect.never)
      }, chat)
      await stage.until("a stream to begin", () => stage.tap.calls.find(({ op }) => op === "begin")?.outcome)
      await pressStop(chat)
      pressed.unsafeOpen()
      await stage.until("the turn to be cancelled", async () => (await trial.copies("Cancelled", chat))[0])
    }
  }
]
