/** What turns and `Live` both write their answers with. */

import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { State } from "../../State.js"
import { type Background, makeFork } from "../runtime/Background.js"
import { Timers } from "../runtime/Timers.js"
import type { Composer } from "../send/Composer.js"
import { Outbox } from "../send/Outbox.js"
import { Answer, type AnswerOptions, type AnswerServices } from "./Answer.js"

/** Gives the way to make an answer, whose previews last as long as the outbox, so that shutdown can wait for their receipts. */
export const makeAnswers: (
  composer: Composer
) => Effect.Effect<(options: AnswerOptions) => Answer, never, State | Outbox | Timers | Background> = Effect.fnUntraced(
  function* (composer) {
    const outbox = yield* Outbox
    const services: AnswerServices = {
      composer,
      state: yield* State,
      outbox,
      timers: yield* Timers,
      fork: yield* Scope.extend(makeFork, outbox.scope)
    }
    return (options) => new Answer(services, options)
  }
)

/**
 * A turn writes its answer through the `Live` that the host sees, and must still store it in the commit that ends the
 * turn. So it makes the answer itself and puts it here, where our own `Live.open` finds it beneath any wrappers.
 */
export class TurnAnswer extends Context.Reference<TurnAnswer>()("postrider/TurnAnswer", {
  defaultValue: (): Answer | undefined => undefined
}) {}
