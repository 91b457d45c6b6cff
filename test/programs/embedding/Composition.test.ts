/** What a host provides is used, however its layers are put together. */
import { expect, it } from "@effect/vitest"
import { Cause, Effect, FastCheck as fc, Layer } from "effect"
import {
  Agent,
  Channels,
  Lifecycle,
  Limits,
  Live,
  MemoryState,
  Ownership,
  Postrider,
  Receive,
  Secrets,
  Send,
  State,
  Transcriber
} from "postrider"
import { QaPlatform } from "postrider/testing"
import { makeHost, passThrough, wrappedStore } from "./Host.js"

const shape = fc.record({
  agent: fc.constantFrom("plain", "withSend", "withLive"),
  access: fc.constantFrom("replaced", "wrapped"),
  isCore: fc.boolean(),
  wrappers: fc.subarray(["Send", "Receive", "Live"]),
  /** Each of these decides where one layer goes, or how one group is joined to the next. */
  dice: fc.array(fc.nat(1000), { minLength: 80, maxLength: 80 })
})

/** Every way to build some layers of one graph, so that what they provide is seen by whoever is given the result. */
const joins = [
  (layers) => Layer.mergeAll(...layers),
  (layers) => layers.reduce((a, b) => Layer.merge(a, b)),
  (layers) => layers.reduce((a, b) => Layer.provideMerge(a, b)),
  (layers) => layers.reduce((a, b) => Layer.provideMerge(b, a))
]

/** Layers that are built on `Send.layer` must be in the gateway's graph, and the rest may be anywhere. */
const compose = ({ free, settings, filters, onEngine, foundation }, gateway, dice) => {
  const rolls = dice.values()
  const roll = (sides) => rolls.next().value % sides
  const shuffled = (layers) =>
    layers
      .map((layer) => [roll(1000), layer])
      .sort(([a], [b]) => a - b)
      .map(([, layer]) => layer)
  const groups = [[], [], []]
  const outside = [[], []]
  const beside = []
  for (const layer of onEngine) groups[roll(3)].push(layer)
  for (const layer of free) [...groups, ...outside][roll(5)].push(layer)
  for (const layer of [...settings, ...filters]) {
    // A filter must be there before the gateway starts.
    const place = [...groups, ...outside, beside][roll(filters.includes(layer) ? 5 : 6)]
    // A setting also counts where it is provided to just one of the host's layers.
    if (place.length > 0 && groups.includes(place) && roll(2)) place[0] = Layer.provide(place[0], layer)
    else place.push(layer)
  }
  const join = (layers) => joins[dice[layers.length] % joins.length]([Layer.empty, ...shuffled(layers)])
  const provided = groups.reduce(
    (above, group) => (roll(2) ? Layer.provide : Layer.provideMerge)(above, join(group)),
    Layer.merge(gateway, join(beside))
  )
  const layers = roll(2)
    ? [Layer.provide(provided, foundation), ...outside.map((each) => Layer.provide(join(each), foundation))]
    : [provided, ...outside.map(join), foundation]
  return (program) => layers.reduce((inner, layer) => Effect.provide(inner, layer), program)
}

/** The gateway with no defaults, and beneath it just those that the host leaves out. */
const core = (wrapped) => {
  const left = Object.entries({ Send, Receive, Live }).flatMap(([name, tag]) =>
    wrapped.includes(name) ? [] : tag.layer
  )
  return Layer.merge(Postrider.layerCore, Layer.service(Send)).pipe(
    Layer.provide([Ownership.layer, Lifecycle.layer, Transcriber.layerNone, ...left])
  )
}

it.live.prop(
  "each of a host's layers is honoured, in any order and nesting",
  [shape],
  ([{ dice, isCore, ...choices }]) => {
    const host = makeHost(choices)
    return compose(host, isCore ? core(choices.wrappers) : Postrider.layer, dice)(host.check)
  },
  { fastCheck: { seed: 11, numRuns: 60, endOnFailure: true } }
)

const echo = Agent.fromEffect(({ text }) => Effect.succeed(text))
const withSend = Layer.provide(echo, Send.layer)
const channels = () => Channels.layer({ qa: new QaPlatform().channel() })
const foundation = Layer.suspend(() => Layer.merge(MemoryState.layer, channels()))
const gateway = Layer.provide(Postrider.layer, [echo, foundation])

const complaintOf = (...layers) =>
  layers
    .reduce((inner, layer) => Effect.provide(inner, layer), Effect.void)
    .pipe(
      Effect.sandbox,
      Effect.flip,
      Effect.map((cause) => `${Cause.squash(cause)._tag}: ${Cause.squash(cause).message}`)
    )

it.live.each([
  ["State", wrappedStore(() => {})],
  ["Channels", channels()],
  ["Ownership", Ownership.layerGuest],
  ["Lifecycle", Layer.fresh(Lifecycle.layer)]
] as const)("a %s that comes too late for the agent's Send.layer is an error at the start", ([name, layer]) =>
  Effect.map(
    complaintOf(Postrider.layer.pipe(Layer.provide([withSend, layer]), Layer.provide(foundation))),
    (complaint) =>
      expect(complaint).toMatch(new RegExp(`^PostriderConfigError: .* another ${name} .* Provide ${name} in a later`))
  )
)

it.live.each([
  ["an agent's Send.layer", [Postrider.layer, withSend, foundation]],
  ["a wrapper of Send", [Postrider.layer, passThrough(Send), echo, foundation]],
  ["an agent's Send.layer, under the host's Ownership,", [Postrider.layer, withSend, Ownership.layer, foundation]]
] as const)("%s in an Effect.provide of its own is an error at the start", ([, layers]) =>
  Effect.map(complaintOf(...layers), (complaint) =>
    expect(complaint).toContain("Send.layer is being built a second time")
  )
)

it.live.each([
  ["Secrets.layer", Secrets.layer(["sk-made-up-1"])],
  ["Limits.layer", Limits.layer({ parts: 1 })],
  ["Send.filter", Send.filter(Effect.succeed)]
] as const)("%s inside a running gateway is an error, and is not ignored", ([name, layer]) =>
  Effect.gen(function* () {
    for (const running of [gateway, Layer.provide(Send.layer, foundation)])
      expect(yield* complaintOf(layer, running)).toContain(`${name} comes too late`)
  })
)

it.live("a filter that is built after the gateway has started is an error", () =>
  Effect.map(complaintOf(Layer.provideMerge(Receive.filter(Effect.succeed), gateway)), (complaint) =>
    expect(complaint).toContain("Receive.filter comes too late")
  )
)

it.live("a copy of a State with another store in it is an error at the start", () => {
  const copy = Layer.function(State, State, (state) => ({ ...state, store: { ...state.store } }))
  return Effect.map(complaintOf(Postrider.layer, copy, echo, foundation), (complaint) =>
    expect(complaint).toContain("This State was not made by State.layer")
  )
})

it.live.each([
  ["Lifecycle", Layer.succeed(Lifecycle, { listen: () => Effect.void })],
  ["Ownership", Layer.succeed(Ownership, { singleton: () => Effect.void, lost: Effect.never })]
] as const)("a %s that is written by hand is an error at the start", ([name, layer]) =>
  Effect.map(complaintOf(Postrider.layer, layer, echo, foundation), (complaint) =>
    expect(complaint).toContain(`This ${name} was not made by ${name}.layer`)
  )
)
