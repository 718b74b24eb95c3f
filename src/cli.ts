// The command line is built as one file together with the library, so that a suite imports the copy that is running.
export { main } from "./cli/main.js";
export * from "./index.js";
