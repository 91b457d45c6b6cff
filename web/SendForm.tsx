/** Sends a message to any chat, as the bot. */
import { useRef, useState } from "preact/hooks"
import { Link } from "wouter-preact"
import type { MessageTarget } from "../src/schema/Message.js"
import { useAction } from "./Actions.js"
import { Card } from "./Controls.js"
import { describe, post, Refused, randomId, withQuery } from "./Gateway.js"
import { navigate, useParameters } from "./Place.js"

/** The address of the form, filled in for a chat. */
export const sendFormFor = ({ channel, target }: { channel: string; target: MessageTarget }): string =>
  withQuery("/send", {
    channel,
    chat: target.id,
    kind: target.kind,
    thread: target.threadId,
    space: target.spaceId,
    parent: target.parentId,
    native: target.nativeChannelId
  })

const kinds: ReadonlyArray<MessageTarget["kind"]> = ["direct", "group", "channel", "thread"]

interface Outcome {
  readonly status: "sent" | "queued" | "failed"
  readonly intentId?: string
  readonly failure?: { readonly message: string }
}

const outcomeText = ({ status, failure }: Outcome) =>
  status === "sent" ? "Sent." : status === "queued" ? `Stored, and waiting: ${failure?.message}` : failure?.message

export const SendForm = ({ channels }: { channels: ReadonlyArray<string> }) => {
  const {
    channel = channels[0] ?? "",
    chat = "",
    kind = "direct",
    thread = "",
    space,
    parent,
    native
  } = useParameters()
  const [text, setText] = useState("")
  const [outcome, setOutcome] = useState<Outcome>()
  const [run, isBusy] = useAction()
  /** A message whose answer was lost is sent again under the same key, and so arrives once. */
  const unanswered = useRef<{ readonly json: string; readonly key: string }>()

  const send = async () => {
    const target = { kind, id: chat.trim(), threadId: thread.trim() || undefined }
    const message = {
      channel,
      target: { ...target, spaceId: space, parentId: parent, nativeChannelId: native },
      body: { text },
      relation: { kind: "system", reason: "control_ui" }
    }
    const json = JSON.stringify(message)
    if (unanswered.current?.json !== json) unanswered.current = { json, key: randomId() }
    setOutcome(undefined)
    try {
      const response = await post("api/messages?wait=5", message, { "idempotency-key": unanswered.current.key })
      setOutcome(await response.json())
      setText("")
      unanswered.current = undefined
    } catch (error) {
      const intentId = error instanceof Refused ? error.intentId : undefined
      setOutcome({ status: "failed", intentId, failure: { message: describe(error) } })
    }
  }

  // The further ids of a chat that the form was opened for mean nothing for another chat.
  const field = (name: "channel" | "chat" | "kind" | "thread") => (event: { currentTarget: { value: string } }) => {
    const more = name === "channel" || name === "chat" ? {} : { space, parent, native }
    const place = { channel, chat, kind, thread, ...more, [name]: event.currentTarget.value }
    navigate(withQuery("/send", place), { replace: true })
  }
  const onSubmit = (event: Event) => {
    event.preventDefault()
    run(send)
  }

  return (
    <div class="stack scroll">
      <Card title="Send a message">
        <form class="send" onSubmit={onSubmit}>
          <label>
            Channel
            <select value={channel} onChange={field("channel")}>
              {channels.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </label>
          <label>
            Chat id
            <input required value={chat} onInput={field("chat")} />
          </label>
          <label>
            Kind of chat
            <select value={kind} onChange={field("kind")}>
              {kinds.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </label>
          <label>
            Thread id, if any
            <input value={thread} onInput={field("thread")} />
          </label>
          <label class="whole">
            Text, in Markdown
            <textarea required rows={6} value={text} onInput={(event) => setText(event.currentTarget.value)} />
          </label>
          <div class="whole outcome">
            <button class="primary" aria-busy={isBusy}>
              Send as the bot
            </button>
            <p role="status" class={outcome?.status === "failed" ? "trouble" : undefined}>
              {outcome && outcomeText(outcome)}{" "}
              {outcome?.intentId && (
                <Link href={withQuery("/outbox", { open: outcome.intentId })}>See its timeline</Link>
              )}
            </p>
          </div>
        </form>
      </Card>
    </div>
  )
}
