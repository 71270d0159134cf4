import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  base: "/static/dashboard/",
  plugins: [react()],
  build: {
    outDir: "../server/paceline_server/dashboard/static/dashboard",
    emptyOutDir: true,
    chunkSizeWarningLimit: 700,
    assetsInlineLimit: 0, // The page's content security policy allows no data: fonts.
  },
});
