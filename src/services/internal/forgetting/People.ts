/** Finds the ids of someone who has a name across channels. */
import * as Effect from "effect/Effect"
import { describe, StoreError } from "../../../schema/Failure.js"
import type { ChannelSubject, Subject } from "../../../schema/forgetting/Subject.js"
import type { InboxRecord } from "../../../schema/Inbox.js"
import type { RoutesService } from "../../Routes.js"
import type { StateService } from "../../State.js"
import { forEachPage } from "../queue/Pages.js"

type Directory = Pick<RoutesService, "idsOf">

/** Those that the routes know now, and those that the person's stored messages were routed under. */
const partsOf = Effect.fnUntraced(function* (state: StateService, routes: Directory, name: string) {
  const parts = new Map<string, ChannelSubject>()
  const add = (channel: string, person: string) => parts.set(`${channel} ${person}`, { channel, person, name })
  const known = yield* Effect.mapError(
    routes.idsOf?.(name) ?? Effect.succeed([]),
    (error) => new StoreError({ reason: "unavailable", message: `Routes failed: ${describe(error)}` })
  )
  for (const { channel, id } of known) add(channel, id)
  const look = ({ channel, route, message: { sender } }: InboxRecord) =>
    sender && route?.person === name && add(channel, sender.id)
  yield* forEachPage(state.inbox, { search: name }, (page) => Effect.sync(() => page.forEach(look)))
  return [...parts.values()]
})

/** The same subjects, each in one channel. */
export const byChannel = (
  state: StateService,
  routes: Directory,
  subjects: ReadonlyArray<Subject>
): Effect.Effect<ReadonlyArray<ChannelSubject>, StoreError> =>
  Effect.map(
    Effect.forEach(subjects, ({ channel, ...rest }) =>
      channel === undefined ? partsOf(state, routes, rest.person ?? "") : Effect.succeed([{ channel, ...rest }])
    ),
    (parts) => parts.flat()
  )
