/** scripts/build.mjs replaces this with the package's version. */
declare const BUILD_VERSION: string;
