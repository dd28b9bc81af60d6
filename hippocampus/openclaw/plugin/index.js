// The plugin's entry. It decides who is asking; the Python program does the rest.

/** @import { Api } from "./types.js" */

import { isLegacy } from "./agents.js";
import { registerCapture } from "./capture.js";
import { registerCommand } from "./command.js";
import { registerGuard } from "./guard.js";
import { messageOf, serviceStarted, shared, warn } from "./host.js";
import { stopProcesses } from "./python.js";
import { isPackage, prepare } from "./setup.js";
import { registerTab } from "./tab.js";
import { registerTools } from "./tools.js";
import { registerLegacyTurns, registerTurns } from "./turns.js";

export default {
  id: "hippocampus",
  /** @param {Api} api */
  register(api) {
    if (!shared.service) shared.api = api;
    if (isLegacy) {
      registerLegacyTurns(api);
      return;
    }
    registerTurns(api);
    registerGuard(api);
    registerTools(api);
    registerCommand(api);
    registerCapture(api);
    registerTab(api);
    api.registerService({
      id: "hippocampus",
      start(context) {
        serviceStarted(api, context);
        if (isPackage(api)) prepare(api).catch((error) => warn(messageOf(error)));
      },
      stop() {
        shared.service = undefined;
        stopProcesses();
      },
    });
  },
};
