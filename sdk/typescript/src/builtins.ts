// Node's slower modules, loaded at first use so that importing the SDK stays quick.

export const childProcess = () => process.getBuiltinModule("node:child_process");
export const crypto = () => process.getBuiltinModule("node:crypto");
export const fs = () => process.getBuiltinModule("node:fs");
export const modules = () => process.getBuiltinModule("node:module");
export const net = () => process.getBuiltinModule("node:net");
export const os = () => process.getBuiltinModule("node:os");
export const util = () => process.getBuiltinModule("node:util");
