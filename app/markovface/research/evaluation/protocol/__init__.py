"""The experiments of Zhao and Chua as they ran them (their section 4), on models that are trained for the purpose."""
