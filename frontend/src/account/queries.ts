import { useMutation, useQuery } from "@tanstack/react-query";

import { allPages, api, unwrap } from "../api/client";
import { checkAccount, queryClient } from "../api/queries";

const TOKENS = ["tokens"];
const refreshTokens = () => queryClient.invalidateQueries({ queryKey: TOKENS });

/** Signing in forgets all that was loaded, which may have been another account's, and stays at the same URL. */
export const useSignIn = () =>
  useMutation({
    mutationFn: (body: { username: string; password: string }) => unwrap(api.POST("/api/v1/account/login/", { body })),
    onSuccess: () => queryClient.resetQueries(),
  });

export const useSignOut = () =>
  useMutation({ mutationFn: () => unwrap(api.DELETE("/api/v1/account/")), onSuccess: () => location.assign("/") });

export const useSetPassword = () =>
  useMutation({
    mutationFn: (body: { current_password: string; new_password: string }) =>
      unwrap(api.POST("/api/v1/account/password/", { body })),
    onSuccess: checkAccount,
  });

export const useTokens = () =>
  useQuery({
    queryKey: TOKENS,
    async queryFn() {
      const tokens = await allPages((cursor) => unwrap(api.GET("/api/v1/tokens/", { params: { query: { cursor } } })));
      return { tokens, loadedAt: Date.now() };
    },
  });

export const useIssueToken = () =>
  useMutation({
    mutationFn: (name: string) => unwrap(api.POST("/api/v1/tokens/", { body: { name } })),
    onSuccess: refreshTokens,
  });

export const useRevokeToken = () =>
  useMutation({
    mutationFn: (id: number) => unwrap(api.DELETE("/api/v1/tokens/{id}/", { params: { path: { id } } })),
    onSuccess: refreshTokens,
  });
