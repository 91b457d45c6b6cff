/**
 * Makes the order of a host's layers not matter.
 *
 * Effect builds `Send.layer` once, for whoever needs it first. That may be the host's agent, whose layer does not see
 * the `Access` or `Http` that is provided beside it. The gateway shares that `Send`, and must still use them. So the
 * engine is given a view of each such service, which follows what the host has provided anywhere in the graph.
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { ConfigError } from "../../../schema/Failure.js"

/**
 * For a setting that adds up, such as secrets: one value for the whole graph of layers, which each of the host's layers
 * adds to. It starts as a copy of the value outside the graph. Keep the result in a constant, so that it is built once.
 */
export const oncePerGraph = <I, A>(setting: Context.Reference<I, A>, copy: (outer: A) => A): Layer.Layer<I> =>
  Layer.effect(setting, Effect.map(setting, copy))

interface Graph {
  /** The services that the host has provided so far. */
  context: Context.Context<never>
  /** `Send.layer` has been built, and with it the engine. */
  hasEngine: boolean
  /** The gateway of this graph has begun to take messages. */
  hasStarted: boolean
  /** A gateway is running that will not see what is added to this graph from now on. */
  isTooLate: boolean
}

/**
 * What is known about one graph of layers, all of which shares it. Each `Effect.provide` builds a graph of its own.
 * A layer that starts a gateway also gives this out, so that a graph which is built inside it can tell.
 */
export class Provided extends Context.Tag("postrider/Provided")<Provided, Graph>() {
  static readonly layer: Layer.Layer<Provided> = Layer.effect(
    Provided,
    Effect.map(Effect.serviceOption(Provided), (outer) => ({
      context: Context.empty(),
      hasEngine: false,
      hasStarted: false,
      isTooLate: Option.exists(outer, ({ hasEngine, isTooLate }) => hasEngine || isTooLate)
    }))
  )
}

/** A layer that depends on what is known of its graph. */
const inGraph = <A, E, R>(make: (graph: Graph) => Layer.Layer<A, E, R>): Layer.Layer<A, E, R> =>
  Layer.flatMap(Provided.layer, (context) => make(Context.get(context, Provided)))

/**
 * A layer of the host's, called `name`, that adds to a setting. It dies where the addition could have no effect, and
 * with `beforeStart` also if messages may have passed without it.
 */
export const addTo = <I, A, R>(
  name: string,
  setting: Context.Reference<I, A>,
  sharedSetting: Layer.Layer<I>,
  add: (value: A) => Effect.Effect<unknown, never, R>,
  { beforeStart = false } = {}
): Layer.Layer<never, never, R> => {
  const message = `${name} comes too late, since the gateway is already running. Provide it to the gateway's layer with Layer.provide.`
  return inGraph(({ isTooLate, hasStarted }) =>
    isTooLate || (beforeStart && hasStarted)
      ? Layer.die(new ConfigError({ message }))
      : Layer.tap(sharedSetting, (context) => add(Context.get(context, setting)))
  )
}

const views = new WeakSet<object>()

/** A service whose members are those of whichever service is current when they are used. */
export const viewOf = <S extends object>(current: () => S): S => {
  const view = new Proxy({ ...current() }, { get: (_, key) => Reflect.get(current(), key) })
  views.add(view)
  return view
}

/** One layer if the host has provided a service here, and another if it has not. */
const ifProvided = <I, S, E, R>(
  tag: Context.Tag<I, S>,
  onSome: (service: S) => Layer.Layer<I>,
  onNone: () => Layer.Layer<I, E, R>
): Layer.Layer<I, E, R> => Layer.unwrapEffect(Effect.map(Effect.serviceOption(tag), Option.match({ onSome, onNone })))

/** A view of the service that the host has provided in the graph, or of `otherwise` until it has. */
const follow = <I, S extends object>(graph: Graph, tag: Context.Tag<I, S>, otherwise: S): S =>
  viewOf(() => Context.getOrElse(graph.context, tag, () => otherwise))

/** Makes a service of the host's the one that every view in the graph shows. */
const share = <I, S extends object>(graph: Graph, tag: Context.Tag<I, S>, service: S): S => {
  if (views.has(service)) return service
  graph.context = Context.add(graph.context, tag, service)
  return follow(graph, tag, service)
}

/** The host's service if it has provided one here, or else the default. */
export const providedOr = <I, S, E, R>(tag: Context.Tag<I, S>, fallback: Layer.Layer<I, E, R>): Layer.Layer<I, E, R> =>
  ifProvided(tag, Layer.succeed(tag), () => fallback)

/** Passes on a service that the host has provided, and shares it with the whole graph. */
export const shared = <I, S extends object>(tag: Context.Tag<I, S>): Layer.Layer<I, never, I> =>
  inGraph((graph) =>
    Layer.effect(
      tag,
      Effect.map(tag, (service) => share(graph, tag, service))
    )
  )

/** The host's service, wherever in the graph it is provided to a layer of ours, and until then the default. */
export const sharedOr = <I, S extends object, E, R>(
  tag: Context.Tag<I, S>,
  fallback: Layer.Layer<I, E, R>
): Layer.Layer<I, E, R> =>
  inGraph((graph) =>
    ifProvided(
      tag,
      (service) => Layer.succeed(tag, share(graph, tag, service)),
      () => Layer.map(fallback, (context) => Context.make(tag, follow(graph, tag, Context.get(context, tag))))
    )
  )

/** Gives the way to find the service that the host has provided, for one of ours that the host may have wrapped. */
export const latestProvided = <I, S>(tag: Context.Tag<I, S>): Effect.Effect<() => S | undefined, never, Provided> =>
  Effect.map(Provided, (provided) => () => Option.getOrUndefined(Context.getOption(provided.context, tag)))
