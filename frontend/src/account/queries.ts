import { useMutation } from "@tanstack/react-query";

import { api, unwrap } from "../api/client";

export const useSignOut = () =>
  useMutation({ mutationFn: () => unwrap(api.DELETE("/api/v1/account/")), onSuccess: () => location.assign("/") });
