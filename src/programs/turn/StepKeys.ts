/** Names a turn's steps and questions, in such a way that a rerun gives each the same name again. */
import * as Context from "effect/Context"

/** The step that the calling fiber is inside of. */
export interface Step {
  readonly key: string
  readonly parent: Step | undefined
  /** The text that has been emitted inside it. */
  said: string
  hasAttached: boolean
}

export class CurrentStep extends Context.Reference<CurrentStep>()("postrider/CurrentStep", {
  defaultValue: (): Step | undefined => undefined
}) {}

/** Whether a key is that of a step or a question inside the step `outer`. */
export const isInside = (key: string, outer: string): boolean => key[outer.length] === "/" && key.startsWith(outer)

/** The keys that one run has used. */
export class StepKeys {
  readonly #taken = new Set<string>()

  /** A name that is used again is numbered. A rerun skips all that is inside a finished step, so each step counts apart. */
  take(name: string, inside: Step | undefined): string {
    for (let count = 1; ; count++) {
      const key = `${inside ? `${inside.key}/` : ""}${count} ${JSON.stringify(name)}`
      if (this.#taken.has(key)) continue
      this.#taken.add(key)
      return key
    }
  }

  has(key: string): boolean {
    return this.#taken.has(key)
  }

  /** Frees the key of a step that has failed, and those inside it, so that trying it again counts as the same step. */
  release(key: string): void {
    for (const taken of this.#taken) if (taken === key || isInside(taken, key)) this.#taken.delete(taken)
  }
}
