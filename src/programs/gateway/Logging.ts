import type * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"

/** One line of logfmt for each entry, on standard error, with no configured secret in it. */
export const stderrLogger = (scrub: (line: string) => string): Layer.Layer<never> =>
  Logger.replace(
    Logger.defaultLogger,
    Logger.map(Logger.logfmtLogger, (line) => void process.stderr.write(`${scrub(line).replace(/ fiber=#\d+/, "")}\n`))
  )
