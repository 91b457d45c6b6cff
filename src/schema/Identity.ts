import * as Predicate from "effect/Predicate"
import type { ChannelSettings } from "./Config.js"
import { oneLine } from "./text/Plain.js"

export interface ChannelRuntimeIdentity {
  readonly id: string
  readonly displayName: string
  readonly description?: string
}

/** A label for the agent and for listeners. It isolates no storage. */
export interface ChannelRuntimeMemoryScope {
  readonly namespace: string
  readonly mode: "metadata-only"
}

export interface DerivedIdentity {
  readonly identity: ChannelRuntimeIdentity
  readonly memoryScope: ChannelRuntimeMemoryScope
  /** What goes before the first prompt of an agent session: the instructions, then the boundary note. */
  readonly preamble: string | undefined
  /** Fields that were wrong, and took their defaults. */
  readonly warnings: ReadonlyArray<string>
}

const boundaryNote = (identity: ChannelRuntimeIdentity, memoryScope: ChannelRuntimeMemoryScope): string =>
  [
    "Channel identity:",
    `- id: ${identity.id}`,
    `- display name: ${identity.displayName}`,
    ...(identity.description === undefined ? [] : [`- description: ${identity.description}`]),
    "",
    "Memory scope:",
    `- namespace: ${memoryScope.namespace}`,
    `- mode: ${memoryScope.mode}`,
    "- data from other channels must not be shared."
  ].join("\n")

export const deriveIdentity = (
  name: string,
  settings: Pick<ChannelSettings, "identity" | "memoryScope" | "instructions">
): DerivedIdentity => {
  const warnings: Array<string> = []
  const section = (key: "identity" | "memoryScope", known: ReadonlyArray<string>): Map<string, string> => {
    const value = settings[key] ?? {}
    const path = `channels.${name}.${key}`
    const fields = new Map<string, string>()
    if (!Predicate.isRecord(value)) warnings.push(`${path} should be a map with ${known.join(", ")}; using defaults`)
    for (const [field, text] of Predicate.isRecord(value) ? Object.entries(value) : []) {
      if (!known.includes(field)) warnings.push(`${path}.${field} is not one of ${known.join(", ")}; ignoring it`)
      else if (Predicate.isString(text) && oneLine(text) !== "") fields.set(field, oneLine(text))
      else if (text !== undefined) warnings.push(`${path}.${field} should be text; using its default`)
    }
    return fields
  }

  const who = section("identity", ["id", "displayName", "description"])
  const memory = section("memoryScope", ["namespace", "mode"])
  if ((memory.get("mode") ?? "metadata-only") !== "metadata-only") {
    warnings.push(`channels.${name}.memoryScope.mode can only be metadata-only; using that`)
  }
  const description = who.get("description")
  const identity: ChannelRuntimeIdentity = {
    id: who.get("id") ?? `channel:${name}`,
    displayName: who.get("displayName") ?? name,
    ...(description === undefined ? {} : { description })
  }
  const memoryScope = { namespace: memory.get("namespace") ?? `channel:${name}`, mode: "metadata-only" } as const
  const configured = Predicate.isNotNullable(settings.identity ?? settings.memoryScope)
  const preamble = [settings.instructions?.trim(), configured && boundaryNote(identity, memoryScope)].filter(Boolean)
  return { identity, memoryScope, preamble: preamble.join("\n\n") || undefined, warnings }
}
