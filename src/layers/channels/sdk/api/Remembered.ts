import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"

/** A look-up whose answer does not change, such as who the bot is. */
export interface Remembered<A, E> {
  /** Always asks. */
  readonly fresh: Effect.Effect<A, E>
  /** Asks only until there has been an answer. A failure is not remembered. */
  readonly known: Effect.Effect<A, E>
}

export const remembered = <A extends object, E>(ask: Effect.Effect<A, E>): Remembered<A, E> => {
  let answer: A | undefined
  const fresh = Effect.map(ask, (value) => {
    answer = value
    return value
  })
  return { fresh, known: Effect.suspend(() => (answer ? Effect.succeed(answer) : fresh)) }
}

const mostKeys = 10_000

/** A look-up by id whose answer seldom changes, such as a name. Each answer is kept for `ttlMs`, and a failure is not. */
export const rememberedFor = <A, E>(
  ttlMs: number,
  ask: (id: string) => Effect.Effect<A, E>
): ((id: string) => Effect.Effect<A, E>) => {
  const answers = new Map<string, { readonly value: A; readonly until: number }>()
  return (id) =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => {
      const known = answers.get(id)
      if (known && known.until > now) return Effect.succeed(known.value)
      return Effect.tap(ask(id), (value) => {
        if (answers.size >= mostKeys) answers.clear()
        answers.set(id, { value, until: now + ttlMs })
      })
    })
}
