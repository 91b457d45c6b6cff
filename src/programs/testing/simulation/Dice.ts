import { PCGRandom } from "effect/Utils"

/** Seeded choices. */
export class Dice {
  readonly #random: PCGRandom

  /** Each `stream` of one seed gives other choices. */
  constructor(seed: number, stream: number) {
    this.#random = new PCGRandom(stream, Math.imul(seed, 0x9e3779b1), seed, stream)
    this.#random.number()
  }

  /** A whole number from 0 up to, and not including, `end`. */
  below(end: number): number {
    return Math.floor(this.#random.number() * end)
  }

  chance(probability: number): boolean {
    return this.#random.number() < probability
  }

  pick<const A>(first: A, ...rest: ReadonlyArray<A>): A {
    const index = this.below(rest.length + 1)
    return rest.slice(index, index + 1).reduce((_, picked) => picked, first)
  }

  /** From `least` to `most` values. */
  some<A>(least: number, most: number, make: (index: number) => A): ReadonlyArray<A> {
    return Array.from({ length: least + this.below(most - least + 1) }, (_, index) => make(index))
  }
}
