// Filled in by scripts/build.mjs.
declare const BUILD_VERSION: string;
/** The chunk that holds what scripts/hot-path.js names. */
declare const BUILD_HOT_CHUNK: string;
