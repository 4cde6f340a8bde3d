# Fits the DINA model with R's CDM package, in the folder that simstudy makes for each fit.
suppressPackageStartupMessages(library(CDM))
set.seed(as.integer(Sys.getenv("SIMSTUDY_SEED", "1")))

responses <- read.csv("responses.csv", row.names = "id", check.names = FALSE)
q_matrix <- read.csv("q_matrix.csv", row.names = "item", check.names = FALSE)
most_steps <- 5000
fit <- din(responses, q_matrix, conv.crit = 1e-6, maxit = most_steps, progress = FALSE)

save <- function(table, file) write.csv(table, file, row.names = FALSE)
items <- colnames(responses)
se <- sqrt(diag(vcov(fit))) # those in fit$guess and fit$slip ignore the other parameters
save(data.frame(
  parameter = c(sprintf("guess[%s]", items), sprintf("slip[%s]", items)),
  estimate = c(fit$guess$est, fit$slip$est),
  se = se[c(paste0(items, "_guess"), paste0(items, "_slip"))]
), "estimates.csv")
save(data.frame(
  log_likelihood = fit$loglike,
  n_parameters = attr(logLik(fit), "df"),
  converged = fit$iter < most_steps
), "fit.csv")

profiles <- fit$attribute.patt.splitted
colnames(profiles) <- colnames(q_matrix)
save(fit$posterior %*% profiles, "mastery.csv")
save(profiles[max.col(fit$posterior, "first"), , drop = FALSE], "profiles.csv")
