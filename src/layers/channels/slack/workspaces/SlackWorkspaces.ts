import type * as HttpApp from "@effect/platform/HttpApp"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ChannelError, ConfigError, StoreError } from "../../../../schema/Failure.js"
import type { Channels } from "../../../../services/Channels.js"
import { Http } from "../../../../services/Http.js"
import { sharedOr } from "../../../../services/internal/host/Composition.js"
import type { Receive } from "../../../../services/Receive.js"
import type { State } from "../../../../services/State.js"
import type { SlackWorkspace } from "./Installations.js"
import type { SlackWorkspacesOptions } from "./Options.js"
import { make, type SlackWorkspacesService } from "./Service.js"

export type { SlackWorkspacesService }

/** One Slack app that many workspaces install. Each is kept in the gateway's store, and is a channel on every node. */
export class SlackWorkspaces extends Context.Tag("postrider/SlackWorkspaces")<
  SlackWorkspaces,
  SlackWorkspacesService
>() {
  static readonly layer = <R = never>(
    options: SlackWorkspacesOptions<R>
  ): Layer.Layer<SlackWorkspaces, ConfigError, State | Channels | R> =>
    Layer.provide(Layer.scoped(SlackWorkspaces, make(options)), sharedOr(Http, Http.layer))

  /** Mount this at `appUrl`, ahead of any body parser. People install the app at `<appUrl>/install`. */
  static readonly app: HttpApp.Default<never, SlackWorkspaces | Receive> = Effect.suspend(() =>
    Effect.flatMap(SlackWorkspaces, ({ app }) => app)
  )

  static readonly list: Effect.Effect<ReadonlyArray<SlackWorkspace>, StoreError, SlackWorkspaces> = Effect.suspend(() =>
    Effect.flatMap(SlackWorkspaces, ({ list }) => list)
  )

  static readonly reload = (teamId: string): Effect.Effect<void, StoreError, SlackWorkspaces> =>
    Effect.flatMap(SlackWorkspaces, ({ reload }) => reload(teamId))

  static readonly uninstall = (teamId: string): Effect.Effect<void, ChannelError | StoreError, SlackWorkspaces> =>
    Effect.flatMap(SlackWorkspaces, ({ uninstall }) => uninstall(teamId))
}
