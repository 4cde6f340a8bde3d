# A DINA recovery study in SimDesign and CDM on two workers. Arguments: Q-matrix file, N, replications.
arguments <- commandArgs(trailingOnly = TRUE)
library(SimDesign)

generate <- function(condition, fixed_objects) {
  q <- fixed_objects$q
  profiles <- matrix(rbinom(condition$n * ncol(q), 1, 0.5), condition$n)
  masters <- t(q %*% t(profiles) == rowSums(q))
  responses <- 1 * (runif(length(masters)) < ifelse(masters, 0.8, 0.2))
  colnames(responses) <- paste0("item", seq_len(nrow(q)))
  responses
}

analyse <- function(condition, dat, fixed_objects) {
  fit <- CDM::din(dat, fixed_objects$q, progress = FALSE)
  setNames(c(fit$guess$est, fit$slip$est), paste0("p", seq_len(2 * ncol(dat))))
}

summarise <- function(condition, results, fixed_objects) {
  c(bias = mean(bias(results, 0.2)), rmse = mean(RMSE(results, 0.2)))
}

print(runSimulation(
  createDesign(n = as.integer(arguments[2])), as.integer(arguments[3]), generate, analyse, summarise,
  fixed_objects = list(q = as.matrix(read.csv(arguments[1], row.names = 1))),
  parallel = TRUE, ncores = 2, verbose = FALSE
))
