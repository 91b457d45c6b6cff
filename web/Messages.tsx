/** The searchable list of messages. One that is opened stands beside it, or in its place where there is no room. */
import { useEffect, useRef, useState } from "preact/hooks"
import { Link } from "wouter-preact"
import type { Summary } from "../src/programs/inspection/Views.js"
import { Filter, facts, LoadProblem, Time, useIsSlow } from "./Controls.js"
import { withQuery } from "./Gateway.js"
import { useLoader } from "./Loaded.js"
import { pageLoader } from "./MessageSearch.js"
import { navigate, useParameters } from "./Place.js"
import { type Queue, StatusBadge, tones } from "./Statuses.js"
import { StoryView } from "./Story.js"

const Row = ({ of, href, isOpen }: { of: Summary; href: string; isOpen: boolean }) => (
  <li>
    <Link className="row" href={href} data-id={of.id} aria-current={isOpen ? "true" : undefined}>
      <span class={of.text ? "text" : "text muted"}>{of.text || "No text"}</span>
      <StatusBadge of={of} />
      <span class="muted text">
        {facts(...new Set([of.channel, of.chat, of.from?.replaceAll("_", " ")]))}
        {of.problem && <span class="trouble"> · {of.problem}</span>}
      </span>
      <Time at={of.createdAt} />
    </Link>
  </li>
)

export const Messages = ({ queue, channels }: { queue: Queue; channels: ReadonlyArray<string> }) => {
  const { search, status, channel, pages, open } = useParameters()
  /** The `before` of each page that led here. */
  const trail = pages?.split(",") ?? []
  const here = (change: Record<string, string | undefined>) =>
    withQuery(`/${queue}`, { search, status, channel, pages, open, ...change })
  const filter = (change: Record<string, string>, replace = false) =>
    navigate(here({ ...change, pages: undefined, open: undefined }), { replace })

  const pathAt = (before: string | undefined) =>
    withQuery(`api/${queue}`, { search: search?.trim(), status, channel, before })
  const key = pathAt(trail.at(-1))
  const page = useLoader(key, (left) => pageLoader(pathAt, trail.at(-1), left))
  const isCurrent = page.key === key
  const isSlow = useIsSlow(!isCurrent && page.error === undefined)

  const box = useRef<HTMLInputElement>(null)
  const list = useRef<HTMLUListElement>(null)
  const rows = () => [...(list.current?.querySelectorAll<HTMLElement>(".row") ?? [])]

  // A key that is pressed right after typing is meant for the results, which may not be there yet.
  const [wanted, setWanted] = useState<"focus" | "open">()
  useEffect(() => {
    if (wanted === undefined || !isCurrent) return
    const [first] = rows()
    first?.focus()
    if (wanted === "open") first?.click()
    setWanted(undefined)
  }, [wanted, isCurrent])

  const lastOpen = useRef(open)
  useEffect(() => {
    const closed = open === undefined && document.activeElement === document.body
    if (closed)
      rows()
        .find((row) => row.dataset.id === lastOpen.current)
        ?.focus()
    lastOpen.current = open
  }, [open])

  const onSearchKey = (event: KeyboardEvent) => {
    if (event.isComposing) return
    if (event.key === "ArrowDown" || event.key === "Enter") setWanted(event.key === "Enter" ? "open" : "focus")
    else if (event.key !== "Escape") return
    else if (search) filter({ search: "" })
    else box.current?.blur()
    event.preventDefault()
  }
  const onListKey = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key]
    if (step === undefined) return
    event.preventDefault()
    const to = rows().findIndex((row) => row === document.activeElement) + step
    const next = to < 0 ? box.current : rows()[to]
    next?.focus()
  }

  const next = isCurrent ? page.data?.next : undefined
  const turnTo = (to: ReadonlyArray<string | number>) => here({ pages: to.join(",") })
  return (
    <section class={open ? "card messages split" : "card messages"} aria-label="Messages">
      <div class="filters" role="search">
        <div class="switch">
          {(["inbox", "outbox"] as const).map((each) => (
            <Link href={withQuery(`/${each}`, { search, channel })} aria-current={each === queue ? "true" : undefined}>
              {each === "inbox" ? "Inbox" : "Outbox"}
            </Link>
          ))}
        </div>
        <input
          id="search"
          ref={box}
          type="search"
          aria-label="Search"
          placeholder="Search  ( / )"
          maxLength={1000}
          value={search ?? ""}
          onInput={(event) => filter({ search: event.currentTarget.value }, Boolean(search) && !open)}
          onKeyDown={onSearchKey}
        />
        <Filter
          label="Status"
          value={status}
          options={Object.keys(tones[queue])}
          onChange={(status) => filter({ status })}
        />
        <Filter label="Channel" value={channel} options={channels} onChange={(channel) => filter({ channel })} />
      </div>
      <div class="list">
        <LoadProblem of={page} />
        {/* Another page is another element, and so opens at its top. */}
        <ul key={page.key} ref={list} class="scroll" aria-label="Messages" onKeyDown={onListKey}>
          {isSlow && <li class="empty">Searching…</li>}
          {isCurrent && !page.error && page.data?.items.length === 0 && <li class="empty">No messages here.</li>}
          {!isSlow &&
            page.data?.items.map((item) => (
              <Row key={item.id} of={item} href={here({ open: item.id })} isOpen={item.id === open} />
            ))}
        </ul>
        <nav class="pages" aria-label="More messages">
          {trail.length > 0 && <Link href={turnTo(trail.slice(0, -1))}>Newer</Link>}
          {next !== undefined && (
            <Link href={turnTo([...trail, next])} className="older">
              Older
            </Link>
          )}
        </nav>
      </div>
      {open && <StoryView key={`${queue} ${open}`} queue={queue} id={open} closed={here({ open: undefined })} />}
    </section>
  )
}
