#!/usr/bin/env node
// The npm package's command. It only starts the binary of this platform's package, and the hook does not go through it.
"use strict";
const { spawnSync } = require("node:child_process");

// Clients block a call whose hook ends with this status.
function fail(problem, help) {
  console.error(`error: ${problem}\nhelp: ${help}`);
  process.exit(2);
}

function binary() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `@denywins/${platform}`;
  if (!(name in require("./package.json").optionalDependencies)) {
    fail(`there is no denywins binary for ${platform}`, "build one in a clone of the source: cargo install --locked --path .");
  }
  try {
    return require.resolve(`${name}/denywins${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    fail(`the package ${name}, which holds the binary, is not installed`, "install it too, or install denywins again without --omit=optional");
  }
}

// The terminal sends an interrupt to the binary too, which may have files to clear first.
process.on("SIGINT", () => {});
const { error, status, signal } = spawnSync(binary(), process.argv.slice(2), { stdio: "inherit" });
if (error) fail(`cannot start denywins: ${error.message}`, "install it again");
if (signal && signal !== "SIGINT") fail(`denywins was ended by ${signal}`, "try again");
process.exitCode = status ?? 130;
