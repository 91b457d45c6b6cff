import type { Channels } from "../../services/Channels.js"
import type { Conversations } from "../../services/Conversations.js"
import type { Lifecycle } from "../../services/Lifecycle.js"
import type { Receive } from "../../services/Receive.js"
import type { Send } from "../../services/Send.js"
import type { State } from "../../services/State.js"
import type { Metrics } from "./Metrics.js"

/** What the API, the console and the metrics run on. */
export type AppServices = Send | Receive | Lifecycle | State | Channels | Conversations | Metrics
