import * as Effect from "effect/Effect"
import type { MessageBody } from "../../../../schema/Message.js"
import type { Dialect } from "./Dialect.js"
import { type Block, literal, type Stretch, textOf } from "./Document.js"

/** Anything that the parser might not leave as it is: inline syntax, a line that opens a block, stray whitespace. */
const syntax = /[\\`*_~[<&|\0\t]|^(?:[^\S\n]|[#>+=-]|\d+[.)])|[^\S\n]$|\n\n\n/m

const visible = /[^\s\p{Default_Ignorable_Code_Point}]/u

/** Whether text is one line that means the same as Markdown and as plain text. */
export const isSimpleLine = (text: string): boolean => !syntax.test(text) && !/[\r\n]|^$/.test(text)

let loaded: typeof import("./Parse.js") | undefined

const parser = Effect.suspend(() =>
  loaded
    ? Effect.succeed(loaded)
    : Effect.promise(async () => {
        loaded = await import("./Parse.js")
        return loaded
      })
)

/** A longer text is parsed a piece at a time. */
const longestAtOnce = 8192

const isShown = (blocks: ReadonlyArray<Block>) => blocks.some((block) => visible.test(textOf(block.spans)))

function* orElse(stretches: Iterable<Stretch>, source: string): Generator<Stretch> {
  let showsAny = false
  for (const stretch of stretches) {
    showsAny ||= isShown(stretch.blocks)
    yield showsAny ? stretch : { blocks: [] }
  }
  if (!showsAny) yield { blocks: [literal(source.trim())] }
}

/** The blocks of a text, for parts of `room` units. Markdown that would show nothing is shown as it was typed. */
export const read = (
  text: string,
  format: MessageBody["format"],
  dialect: Dialect,
  room: number
): Effect.Effect<Iterable<Stretch>> => {
  if (text.trim() === "") return Effect.succeed([])
  const source = text.replace(/\r\n?/g, "\n")
  if (format === "plain") return Effect.succeed([{ blocks: [literal(source)] }])
  if (source.length > longestAtOnce)
    return Effect.map(parser, ({ parseLong }) => orElse(parseLong(source, dialect, room), source))
  if (!syntax.test(source)) return Effect.succeed([{ blocks: source.trim().split("\n\n").map(literal) }])
  return Effect.map(parser, ({ parse }) => {
    const blocks = parse(source, dialect, room)
    return [{ blocks: isShown(blocks) ? blocks : [literal(source.trim())] }]
  })
}
