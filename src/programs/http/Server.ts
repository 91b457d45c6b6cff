import { createServer } from "node:http"
import * as HttpRouter from "@effect/platform/HttpRouter"
import * as HttpServer from "@effect/platform/HttpServer"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import * as Layer from "effect/Layer"
import { ConfigError, describe } from "../../schema/Failure.js"
import type { Receive } from "../../services/Receive.js"
import type { LoadedConfig } from "../config/Load.js"
import { webhooks } from "./Webhooks.js"

/** The gateway's own HTTP server. */
export const serverLayer = ({ http }: LoadedConfig): Layer.Layer<never, ConfigError, Receive> =>
  HttpRouter.empty.pipe(
    HttpRouter.mountApp("/webhooks", webhooks),
    HttpServer.serve(),
    HttpServer.withLogAddress,
    Layer.provide(NodeHttpServer.layer(createServer, http)),
    Layer.mapError(
      (error) =>
        new ConfigError({ message: `http: cannot listen on ${http.host}:${http.port}: ${describe(error.cause)}` })
    )
  )
