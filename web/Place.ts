/**
 * The address holds the place in the console, as in `#/inbox?search=refund`. It is all in the fragment, so the gateway
 * needs no routes for it, and what an operator searches for is in no request for the page.
 */
import { useLayoutEffect, useState } from "preact/hooks"
import { type BaseLocationHook, type BaseSearchHook, useSearchParams } from "wouter-preact"

const useFragment = () => {
  const [, setFragment] = useState(location.hash)
  useLayoutEffect(() => {
    const changed = () => setFragment(location.hash)
    addEventListener("hashchange", changed)
    return () => removeEventListener("hashchange", changed)
  }, [])
  const [, path = "", search = ""] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? []
  return { path: `/${path}`, search }
}

export const navigate = (to: string, { replace = false } = {}): void => {
  history[replace ? "replaceState" : "pushState"](null, "", `#${to}`)
  dispatchEvent(new Event("hashchange"))
}

/** The router's own hook for fragments keeps the query outside the fragment. */
export const inFragment: { hook: BaseLocationHook; searchHook: BaseSearchHook; hrefs: (to: string) => string } = {
  hook: () => [useFragment().path, navigate],
  // The router decodes this once before it parses it, which would spoil an id with a percent sign in it.
  searchHook: () => encodeURI(useFragment().search),
  hrefs: (to) => `#${to}`
}

export const useParameters = (): Readonly<Record<string, string | undefined>> =>
  Object.fromEntries(useSearchParams()[0])
