// How jco bundles the policy. The host supplies the interface, and debug comments would hold the builder's paths.
export default { external: [/^denywins:/], experimental: { attachDebugInfo: "none" } };
