/** What `doctor` says of routes and people that are sound as written, and will not do what their author meant. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { ChannelSettings } from "../../../schema/Config.js"
import { deriveIdentity } from "../../../schema/Identity.js"
import { isListed } from "../../../schema/inbound/Admission.js"
import type { RouteRule } from "../../../schema/Route.js"
import type { LoadedConfig } from "../../config/Load.js"
import { whyNeverTaken } from "../../config/Routing.js"
import { type Finding, warning } from "./Checks.js"

const whyShutOut = ({ channel, sender }: RouteRule, settings: ChannelSettings | undefined) =>
  sender !== undefined && settings?.senderPolicy === "allowlist" && !isListed(settings, sender)
    ? `${channel} does not let ${sender} in`
    : undefined

export const checkRoutes = Effect.fnUntraced(function* (
  config: LoadedConfig
): Effect.fn.Return<ReadonlyArray<Finding>> {
  const settingsOf = new Map<string, ChannelSettings>()
  for (const [name, spec] of Object.entries(config.channels))
    settingsOf.set(name, (yield* Effect.orDie(spec.configure(name))).settings)

  const unused = config.routes.flatMap((rule, index) => {
    const why = whyNeverTaken(config, rule, index) ?? whyShutOut(rule, settingsOf.get(rule.channel ?? ""))
    return why ? warning(`routes[${index}]`, `It can never match: ${why}`, "Move it, mend it or remove it.") : []
  })
  const apart = Object.entries(config.people).flatMap(([person, ids]) => {
    const channels = Object.keys(ids)
    const namespaces = channels.map((name) => deriveIdentity(name, settingsOf.get(name) ?? {}).memoryScope.namespace)
    if (Arr.dedupe(namespaces).length < 2) return []
    const each = Arr.zipWith(channels, namespaces, (name, namespace) => `${name} has ${namespace}`).join(", ")
    const mend = "For one session across them, give those channels the same memoryScope.namespace."
    return warning(
      `people.${person}`,
      `These channels' memory namespaces differ, so their sessions stay apart: ${each}`,
      mend
    )
  })
  return [...unused, ...apart]
})
