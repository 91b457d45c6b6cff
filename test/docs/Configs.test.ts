import { loadsEveryConfig } from "./Configs.js"
import { pages } from "./Pages.js"

loadsEveryConfig(pages)
