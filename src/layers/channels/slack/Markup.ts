/** Undoes Slack's markup for links, mentions and escapes, which gives back what the person sees. */
import * as Effect from "effect/Effect"
import type { Directory } from "./Directory.js"

const entities: Readonly<Record<string, string>> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" }

/** Each may cost a call, so any further mentions in a message stay ids. */
const mostNames = 20

const spelledOut = (address: string, label: string | undefined): string => {
  if (/^[@#]/.test(address)) return label ? address.charAt(0) + label : `<${address}>`
  if (address.startsWith("!")) return label || `@${address.slice(1)}`
  if (!label) return address
  // Slack makes a link of whatever looks like one, and keeps what was typed as its label.
  return [address, address.replace(/^\w+:(\/\/)?/, "")].includes(label) ? label : `${label} (${address})`
}

export const typed = (directory: Directory, text: string): Effect.Effect<string> => {
  const unnamed = [...new Set(text.match(/(?<=<)[@#]\w+(?=\|?>)/g))].slice(0, mostNames)
  const lookUp = (address: string) => directory[address.startsWith("@") ? "user" : "channel"](address.slice(1))
  return Effect.map(Effect.forEach(unnamed, lookUp, { concurrency: unnamed.length > 1 ? mostNames : 1 }), (names) =>
    text
      .replace(/<([^<>|]+)(?:\|([^<>]*))?>/g, (_, address: string, label: string | undefined) =>
        spelledOut(address, label || names[unnamed.indexOf(address)])
      )
      .replace(/&(amp|lt|gt);/g, (entity) => entities[entity] ?? entity)
  )
}
