import type * as Schema from "effect/Schema"
import { checked } from "../../schema/Conforms.js"

/** A family of small keyed values: cursors, sessions, approvals. */
export interface Space<A> {
  readonly name: string
  readonly secret: boolean
  /** How long a value lasts after it is written. For ever if absent. */
  readonly ttlMs: number | undefined
  readonly decode: (text: string) => A
}

export const defineSpace = <A>(
  name: string,
  schema: Schema.Schema<A>,
  options: { readonly ttlMs?: number; readonly secret?: boolean } = {}
): Space<A> => {
  const check = checked(schema)
  return { name, secret: options.secret ?? false, ttlMs: options.ttlMs, decode: (text) => check(JSON.parse(text)) }
}

export const minutes = (count: number): number => count * 60_000
export const days = (count: number): number => count * 86_400_000
