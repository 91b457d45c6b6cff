/** The chat pane. It asks again until the gateway answers, so it rides out a restart in both directions. */
import type { PaneView, Said } from "../src/layers/channels/web/index.js"
import type { Line } from "../src/layers/channels/web/Transcript.js"
import { button, byId, h, showItems } from "./Dom.js"
import { pause, poll, post, Refused } from "./Gateway.js"

const shownTags = /^(b|i|del|code|pre|blockquote|br|h[1-6]|table|thead|tbody|tr|th|td)$/

/** Copies the renderer's own tags, with no attribute but a link's address. Anything else leaves only its text. */
const copy = (node: Node): Node => {
  if (!(node instanceof Element)) return document.createTextNode(node.textContent ?? "")
  const href = node.getAttribute("href") ?? ""
  const element = /^(https?:|mailto:)/i.test(href)
    ? h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" })
    : document.createElement(shownTags.test(node.localName) ? node.localName : "span")
  element.append(...[...node.childNodes].map(copy))
  return element
}

const contentOf = ({ text, isHtml }: Pick<Line, "text" | "isHtml">) =>
  isHtml ? copy(new DOMParser().parseFromString(`<body>${text}`, "text/html").body) : text

const retryMs = 500

/** Runs the pane on a channel, for as long as the page is open. */
export const runChat = async (channel: () => string, onChange: () => void): Promise<never> => {
  const log = byId("lines", HTMLElement)
  const draft = byId("draft", HTMLTextAreaElement)
  const composer = byId("composer", HTMLFormElement)
  const path = () => `webhooks/${encodeURIComponent(channel())}`
  let view: PaneView = { version: "", lines: [], isTyping: false }
  /** What was said here and is not in the transcript yet, with the gateway's reason if it was refused. */
  const unheard = new Map<Said, string | undefined>()
  let sending = Promise.resolve()

  const draw = () => {
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40
    for (const said of unheard.keys()) if (view.lines.some(({ id }) => id === `you-${said.id}`)) unheard.delete(said)
    const lines: ReadonlyArray<Omit<Line, "at"> & { readonly state?: string; readonly refusal?: string }> = [
      ...view.lines,
      ...[...unheard].map(([{ id, text }, refusal]) => ({ id, from: "you" as const, text, state: "unheard", refusal })),
      ...(view.isTyping ? [{ id: "typing", from: "agent" as const, text: "working", state: "typing" }] : [])
    ]
    showItems(log, lines, (line) => {
      const buttons = (line.buttons ?? []).map(({ label, command, style }) =>
        button(label, () => say(command, line.id), style)
      )
      const refusal = line.refusal && h("p", "", `Not sent: ${line.refusal}`)
      return h("div", `line ${line.from} ${line.state ?? ""}`, contentOf(line), refusal, h("p", "actions", ...buttons))
    })
    if (isAtEnd) log.scrollTop = log.scrollHeight
  }

  const deliver = async (said: Said): Promise<void> => {
    try {
      await post(path(), said)
    } catch (error) {
      const isFinal = error instanceof Refused && (error.status === 400 || error.status === 413)
      if (!isFinal) return pause(retryMs).then(() => deliver(said))
      unheard.set(said, error.message)
      draw()
    }
  }

  const say = (text: string, pressed?: string) => {
    const said = { id: crypto.getRandomValues(new Uint32Array(3)).join("-"), text, pressed }
    if (pressed) draft.focus()
    else unheard.set(said, undefined)
    draw()
    log.scrollTop = log.scrollHeight
    sending = sending.then(() => deliver(said))
  }

  composer.onsubmit = (event) => {
    event.preventDefault()
    if (draft.value.trim()) say(draft.value.trim())
    draft.value = ""
  }
  draft.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return
    event.preventDefault()
    composer.requestSubmit()
  }
  draft.focus()

  while (true) {
    try {
      const next = await poll<PaneView>(`${path()}?seen=${view.version}`)
      if (next === undefined) continue
      if (next.lines.length !== view.lines.length || next.isTyping !== view.isTyping) onChange()
      view = next
    } catch {
      view = { ...view, version: "", isTyping: false }
      await pause(retryMs)
    }
    draw()
  }
}
