/** How the gateway's own words are replaced and filled in. */
import { defaultWords } from "./DefaultWords.js"

/** The name of something that the gateway says. */
export type WordKey = keyof typeof defaultWords

/** Replacements for some of `defaultWords`. */
export type Words = { readonly [Key in WordKey]?: string }

/** Whatever may have words of its own, such as a channel's settings. */
export interface Wording {
  readonly words?: Readonly<Record<string, string | undefined>> | undefined
}

type GapsIn<Text> = Text extends `${string}{${infer Gap}}${infer Rest}` ? Gap | GapsIn<Rest> : never
type GapsOf<Key extends WordKey> = GapsIn<(typeof defaultWords)[Key]>

/** One that has nothing to fill in. */
export type PlainWord = { [Key in WordKey]: [GapsOf<Key>] extends [never] ? Key : never }[WordKey]

/** A place in a text where a value is filled in. */
export const gap = /\{(\w+)\}/g

/** What the gateway says under a name. The values are put in once, so a brace in one of them stays as it is. */
export function phrase(wording: Wording, key: PlainWord): string
export function phrase<Key extends WordKey>(
  wording: Wording,
  key: Key,
  values: Readonly<Record<GapsOf<Key>, string | number>>
): string
export function phrase({ words }: Wording, key: WordKey, values?: Readonly<Record<string, string | number>>): string {
  const text = words?.[key] ?? defaultWords[key]
  return values ? text.replace(gap, (whole, name: string) => String(values[name] ?? whole)) : text
}
