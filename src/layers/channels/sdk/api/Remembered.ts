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
