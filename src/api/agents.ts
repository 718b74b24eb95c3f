export { type CommandOptions, command } from "../agents/command.js";
export { type HttpOptions, http } from "../agents/http.js";
