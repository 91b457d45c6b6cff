/** `postrider/testing`: for the tests of hosts and of adapters. */
export { type ConformanceOptions, conformance } from "./programs/testing/conformance/Conformance.js"
export type * from "./programs/testing/conformance/Fixture.js"
export type { QaInput } from "./programs/testing/qa/QaInput.js"
export {
  type QaCall,
  type QaFault,
  type QaMessage,
  type QaOperation,
  type QaOptions,
  QaPlatform
} from "./programs/testing/qa/QaPlatform.js"
export type { Scenario } from "./programs/testing/simulation/Scenario.js"
export { SimulationFailure, type SimulationOptions, simulate } from "./programs/testing/simulation/Simulation.js"
export { type StoreContractOptions, type StoreFixture, storeContract } from "./programs/testing/store/StoreContract.js"
export { TestGateway, type TestGatewayOptions } from "./programs/testing/TestGateway.js"
export type { QaSettings, TestGatewayService } from "./programs/testing/TestGatewayService.js"
