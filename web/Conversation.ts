/** The chat pane's side of the web channel. It asks again until the gateway answers, so it rides out a restart. */
import { useEffect, useState } from "preact/hooks"
import type { PaneView, Said } from "../src/layers/channels/web/index.js"
import { pause, poll, post, Refused, randomId } from "./Gateway.js"
import { refresh } from "./Loaded.js"

const retryMs = 500

/** What the gateway does not have yet is kept in the browser, so that it outlasts the page. */
const unheardKey = "postrider.unheard"

const kept = (): ReadonlyArray<Said> => JSON.parse(localStorage.getItem(unheardKey) ?? "[]")

const keep = (all: ReadonlyArray<Said>) => {
  try {
    localStorage.setItem(unheardKey, JSON.stringify(all))
  } catch {
    // The browser has no room for it. It is still sent for as long as the page is open.
  }
}

export const forgetUnheard = (): void => localStorage.removeItem(unheardKey)

/** Something that is not in the transcript yet, with the gateway's reason if it was refused. */
export type Unheard = Said & { readonly refusal?: string }

export interface Conversation extends Omit<PaneView, "version"> {
  readonly unheard: ReadonlyArray<Unheard>
  readonly say: (said: Omit<Said, "id">) => void
}

export const webhookOf = (channel: string): string => `webhooks/${encodeURIComponent(channel)}`

/** Gives the gateway's reason if it will never take this. */
const deliver = async (path: string, said: Said): Promise<string | undefined> => {
  while (true) {
    try {
      await post(path, said)
      return undefined
    } catch (error) {
      if (error instanceof Refused && error.status === 413) return "It is too large."
      if (error instanceof Refused && error.status === 400) return "The gateway cannot read it."
      await pause(retryMs)
    }
  }
}

const watch = async (path: string, show: (view: PaneView) => void, left: AbortSignal) => {
  let view: PaneView = { version: "", lines: [], isTyping: false }
  while (!left.aborted) {
    try {
      const next = await poll<PaneView>(`${path}?seen=${view.version}`)
      if (next && (next.lines.at(-1)?.id !== view.lines.at(-1)?.id || next.isTyping !== view.isTyping)) refresh()
      show((view = next ?? view))
    } catch {
      show((view = { ...view, version: "", isTyping: false }))
      await pause(retryMs)
    }
  }
}

/** Messages go one at a time, so that they keep their order. */
let sending = Promise.resolve()

export const useConversation = (channel: string): Conversation => {
  const path = webhookOf(channel)
  const [{ lines, isTyping }, setView] = useState<PaneView>({ version: "", lines: [], isTyping: false })
  const [said, setSaid] = useState<ReadonlyArray<Unheard>>(kept)

  const send = (one: Said) => {
    sending = sending.then(async () => {
      const refusal = await deliver(path, one)
      keep(kept().filter(({ id }) => id !== one.id))
      if (refusal) setSaid((all) => all.map((each) => (each.id === one.id ? { ...each, refusal } : each)))
    })
  }

  useEffect(() => {
    const leaving = new AbortController()
    const show = (view: PaneView) => {
      setView(view)
      setSaid((all) => all.filter(({ id }) => !view.lines.some((line) => line.id === `you-${id}`)))
    }
    kept().forEach(send)
    void watch(path, show, leaving.signal)
    return () => leaving.abort()
  }, [path])

  const say: Conversation["say"] = (words) => {
    const one = { ...words, id: randomId() }
    // A press has no line of its own, and means nothing once the page that showed its button is gone.
    if (!one.pressed) {
      keep([...kept(), one])
      setSaid((all) => [...all, one])
    }
    send(one)
  }

  return { lines, isTyping, unheard: said, say }
}
