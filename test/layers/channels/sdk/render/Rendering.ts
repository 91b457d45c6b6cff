import { Effect } from "effect"
import type { Dialect } from "../../../../../src/layers/channels/sdk/render/Dialect.js"
import { makeRenderer } from "../../../../../src/layers/channels/sdk/render/Renderer.js"
import type { MessageCapabilities } from "../../../../../src/schema/Capabilities.js"
import type { ChannelMessage } from "../../../../../src/schema/Message.js"

export const message = (fields: Partial<ChannelMessage>): ChannelMessage => ({
  id: "intent",
  direction: "outbound",
  channel: "qa",
  target: { kind: "direct", id: "chat" },
  ...fields
})

/** The payloads of some Markdown. */
export const payloads = async (text: string, dialect: Dialect, limits: MessageCapabilities["text"] = {}) => {
  const units = await Effect.runPromise(makeRenderer({ text: limits }, { dialect }).units(message({ body: { text } })))
  return units.map((unit) => unit.payload)
}

export const texts = async (...args: Parameters<typeof payloads>) => (await payloads(...args)).map(({ text }) => text)

export const noteLength = "\n(may be a repeat)".length

export const squeezed = (text: string) => text.replace(/\s/g, "")

/** What a reader sees of some HTML. It throws if tags do not nest, or if `<`, `>` or `&` stands bare. */
export const shownOf = (html: string) => {
  const open: Array<string> = []
  const bare = html.replace(/<(\/?)(\w+)(?: \w+="[^"<>]*")*>/g, (_, closes, name) => {
    if (name === "br") return "\n"
    if (!closes) open.push(name)
    else if (open.pop() !== name) throw new Error(`Stray </${name}> in ${html}`)
    return ""
  })
  if (open.length > 0 || /[<>]|&(?!(?:lt|gt|amp|quot);)/.test(bare)) throw new Error(`Invalid HTML: ${html}`)
  return bare.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&quot;", '"').replaceAll("&amp;", "&")
}
