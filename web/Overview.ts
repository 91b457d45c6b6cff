/** The left column: channel health, the two charts, and pairing. */
import type { ChannelStatus, Status } from "../src/programs/http/Views.js"
import type { PairingEntry } from "../src/services/internal/receive/Pairing.js"
import { badge, button, byId, h, showItems } from "./Dom.js"
import type { Act } from "./Gateway.js"

const drawChannel = ({ channel, type, status, ok, inbox, outbox, ...problems }: ChannelStatus) => {
  const { error, outage, agentFailure, refusedWebhooks } = problems
  const counts = { waiting: inbox.queued + outbox.queued, failed: inbox.failed + outbox.failed, parked: outbox.parked }
  const facts = Object.entries(counts).flatMap(([label, count]) =>
    count > 0 ? `${count.toLocaleString()} ${label}` : []
  )
  return h(
    "li",
    "",
    h("strong", "", channel),
    badge(status, !ok ? "bad" : status === "receiving" ? "good" : status === "starting" ? "busy" : "idle"),
    h("p", "muted", [type, ...facts].join(" · ")),
    error && h("p", "trouble", error),
    outage && h("p", "trouble", `Sends are held: ${outage.message}`),
    agentFailure && h("p", "trouble", `The agent fails every turn: ${agentFailure}`),
    refusedWebhooks && h("p", "trouble", refusedWebhooks.message)
  )
}

const svg = (tag: string, attributes: Readonly<Record<string, string>>) => {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag)
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value)
  return element
}

interface Series {
  readonly label: string
  readonly figure: number
  readonly values: ReadonlyArray<number>
}

const [width, height, leastSamples] = [240, 56, 18]

const showChart = (id: string, series: ReadonlyArray<Series>, unit: string) => {
  const samples = Math.max(leastSamples, series[0]?.values.length ?? 0)
  const peak = Math.max(0, ...series.flatMap(({ values }) => values))
  const slot = width / samples
  const scale = `peak ${peak.toLocaleString()}${unit}`
  const plot = svg("svg", {
    viewBox: `0 0 ${width} ${height}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": scale
  })
  series.forEach(({ values }, index) => {
    const thickness = (slot * 0.8) / series.length
    const bars = values.map((value, at) => {
      const left = width - (values.length - at) * slot + index * thickness
      return `M${left} ${height}v${-(value / Math.max(1, peak)) * height}h${thickness}V${height}z`
    })
    plot.append(svg("path", { d: bars.join(""), class: `series-${index}` }))
  })
  const figures = series.map(({ label, figure }, index) =>
    h("span", `series-${index}`, h("b", "", figure.toLocaleString()), ` ${label}`)
  )
  byId(id, HTMLElement).replaceChildren(
    h("p", "figures", ...figures),
    plot,
    h("p", "axis", h("span", "", `last ${Math.round(samples / 6)} min`), h("span", "", scale))
  )
}

export const showStatus = ({ channels, storeFailure, history }: Status): void => {
  const listed = channels.map((status) => ({ ...status, id: status.channel, error: storeFailure ?? status.error }))
  showItems(byId("channels", HTMLElement), listed, drawChannel)
  const rate = (label: "received" | "sent"): Series => {
    const values = history.map((sample, at) => sample[label] - (history[at - 1]?.[label] ?? 0))
    // Once samples have been dropped, the first one left holds all that came before it.
    const recent = history.length > 180 ? values.slice(1) : values
    return { label, values: recent, figure: recent.reduce((sum, value) => sum + value, 0) }
  }
  showChart("throughput", [rate("received"), rate("sent")], " in 10 s")
  const values = history.map(({ backlog }) => backlog)
  showChart("backlog", [{ label: "waiting", figure: values.at(-1) ?? 0, values }], "")
}

const mostPairings = 100

export const showPairing = (entries: ReadonlyArray<PairingEntry>, act: Act): void =>
  showItems(
    byId("pairing", HTMLElement),
    entries.slice(0, mostPairings).map((entry) => ({ ...entry, id: `${entry.channel}/${entry.userId}` })),
    ({ channel, userId, name, status, code }) => {
      const isOpen = status === "requested"
      return h(
        "li",
        "",
        h("strong", "", name ?? userId),
        isOpen ? h("code", "", code) : badge(status, "good"),
        h("p", "muted", `${channel} · ${userId}`),
        h(
          "p",
          "actions",
          isOpen && button("Let in", () => act("api/pairing/approve", { code }), "primary"),
          button(isOpen ? "Refuse" : "Revoke", () => act("api/pairing/revoke", { channel, userId }))
        )
      )
    }
  )
