/**
 * A test keeps this equal to the version in package.json. It is not read from there, because bundlers move this file.
 */
export const VERSION = "0.2.0";
