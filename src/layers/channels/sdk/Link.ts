import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { ChannelError } from "../../../schema/Failure.js"

/** How `send` finds the connection that `listen` holds. */
export interface Link<A> {
  /** Offers a connection until the scope closes. */
  readonly hold: (connection: A) => Effect.Effect<void, never, Scope.Scope>
  /** While there is none it fails as an outage, which the core waits out without using up attempts. */
  readonly current: Effect.Effect<A, ChannelError>
}

/** A link that holds nothing yet. */
export const makeLink = <A extends object>(platform: string): Effect.Effect<Link<A>> =>
  Effect.sync(() => {
    let held: A | undefined
    return {
      hold: (connection) =>
        Effect.acquireRelease(
          Effect.sync(() => {
            held = connection
          }),
          () =>
            Effect.sync(() => {
              if (held === connection) held = undefined
            })
        ),
      current: Effect.suspend(() =>
        held
          ? Effect.succeed(held)
          : new ChannelError({ kind: "transient", scope: "account", message: `${platform} is not connected` })
      )
    }
  })
