import * as Schema from "effect/Schema"

/** What came of reading a config again. Each entry is a path in the config, such as `channels.ops`. */
export const Reloaded = Schema.Struct({
  changed: Schema.Array(Schema.String),
  /** These have changed in the file, and take effect at the next start. */
  needsRestart: Schema.Array(Schema.String),
  /** Why a channel keeps its old settings, although the file is sound. */
  problems: Schema.Array(Schema.String)
})
export type Reloaded = typeof Reloaded.Type

export const reloadedText = ({ changed, needsRestart, problems }: Reloaded): string =>
  [
    changed.length > 0 ? `Reloaded: ${changed.join(", ")}.` : "Reloaded, and nothing had to change.",
    ...(needsRestart.length > 0 ? [`These take effect only after a restart: ${needsRestart.join(", ")}.`] : []),
    ...problems
  ].join("\n")
