// How jco bundles the policy.
export default {
  // The host supplies the interface.
  external: [/^denywins:/],
  // Debug comments would hold the builder's paths.
  experimental: { attachDebugInfo: "none" },
  // The bundler refuses JSON that starts with a byte-order mark.
  plugins: [{ name: "without-bom", transform: (/** @type {string} */ code) => code.replace(/^\ufeff/, "") }],
};
